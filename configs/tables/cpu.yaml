# The preset fast without knowledge, and its ablations on two small corpora that come with their own.
#   rct-jax table cpu --data-root $DATA --model.lexicon $DATA/toxicn/lexicon
base: fast
seeds: [42, 256, 2023]
sections:
  - title: ToxiCN
    settings:
      data.name: toxicn
      data.dir: toxicn
      model.encoder: google-bert/bert-base-chinese
      train.learning_rate: 5e-5
      train.epochs: 2
    seeds: [42]
    against: Lean tree on BERT
    rows:
      - {name: Lean tree on BERT, run: toxicn/lean, paper: RCT BERT}
      - {name: TKE BERT, run: toxicn/tke, settings: {model.variant: tke}}
  - title: HateXplain
    settings: {data.name: hatexplain, data.dir: hatexplain}
    seeds: [42]
    rows:
      - &hatexplain {name: fast, run: hatexplain/fast, paper: RCT BERT, settings: {train.epochs: 2}}
  - title: ToxiGen
    settings: {data.name: toxigen, data.dir: toxigen}
    seeds: [42]
    against: fast
    rows:
      - &toxigen {name: fast, run: toxigen/fast, paper: RCT BERT}
      - {name: Debiased, run: toxigen/debiased, settings: {train.debias: true}}
      - {name: Frozen encoder, run: toxigen/frozen, settings: {train.frozen_layers: 6}}
  - title: ToxiGen to HateXplain
    settings: {data.name: toxigen, data.dir: toxigen}
    seeds: [42]
    test: hatexplain:hatexplain
    tasks: [toxic]
    rows: [*toxigen]
  - title: Latent Hatred with knowledge
    settings: {data.name: latent_hatred_explained, data.dir: latent_hatred_explained}
    needs_knowledge: true
    against: Full
    rows:
      - {name: Full, run: latent/full}
      - {name: Mean readout, run: latent/mean-readout, settings: &mean {model.readout: mean}}
      - {name: Without transport, run: latent/no-transport, settings: &no-transport {model.variant: no_transport}}
      - {name: Without tree, run: latent/no-tree, settings: &no-tree {model.variant: no_tree}}
      - {name: Pair, run: latent/pair, settings: &pair {model.variant: pair}}
      - {name: Without knowledge, run: latent/no-knowledge, settings: &no-knowledge {model.variant: no_knowledge}}
      - {name: CLS, run: latent/cls, settings: &cls {model.variant: cls}}
  - title: HateXplain with knowledge
    settings: {data.name: hatexplain_explained, data.dir: hatexplain_explained}
    needs_knowledge: true
    against: Full
    rows:
      - {name: Full, run: explained/full}
      - {name: Mean readout, run: explained/mean-readout, settings: *mean}
      - {name: Without transport, run: explained/no-transport, settings: *no-transport}
      - {name: Without tree, run: explained/no-tree, settings: *no-tree}
      - {name: Pair, run: explained/pair, settings: *pair}
      - {name: Without knowledge, run: explained/no-knowledge, settings: *no-knowledge}
      - {name: CLS, run: explained/cls, settings: *cls}
