# The runs of docs/results.md: the fast model, sized for a CPU. None is the paper's setting.
#   rct-jax table cpu --data-root $DATA
base: fast
seeds: [42, 256, 2023]
sections:
  - title: ToxiCN
    settings: {data.name: toxicn, data.dir: toxicn}
    seeds: [42]
    rows:
      - name: Lean tree on BERT
        run: toxicn/lean
        paper: RCT BERT
        settings:
          model.encoder: google-bert/bert-base-chinese
          train.frozen_layers: 6
          train.epochs: 2
  - title: HateXplain
    settings: {data.name: hatexplain, data.dir: hatexplain}
    seeds: [42]
    rows:
      - &hatexplain {name: fast, run: hatexplain/fast, paper: RCT BERT, settings: {train.epochs: 2}}
  - title: ToxiGen
    settings: {data.name: toxigen, data.dir: toxigen}
    rows:
      - &toxigen {name: fast, run: toxigen/fast, paper: RCT BERT}
  - title: HateXplain to ToxiGen
    settings: {data.name: hatexplain, data.dir: hatexplain}
    seeds: [42]
    test: toxigen:toxigen
    tasks: [toxic]
    rows: [*hatexplain]
  - title: ToxiGen to HateXplain
    settings: {data.name: toxigen, data.dir: toxigen}
    test: hatexplain:hatexplain
    tasks: [toxic]
    rows: [*toxigen]
  - title: HateXplain with knowledge
    settings: {data.dir: hatexplain_explained}
    needs_knowledge: true
    against: Full
    rows:
      - {name: Full, run: explained/full}
      - {name: Mean readout, run: explained/mean-readout, settings: {model.readout: mean}}
      - {name: Without transport, run: explained/no-transport, settings: {model.variant: no_transport}}
      - {name: Without tree, run: explained/no-tree, settings: {model.variant: no_tree}}
      - {name: Without knowledge, run: explained/no-knowledge, settings: {model.variant: no_knowledge}}
      - {name: CLS, run: explained/cls, settings: {model.variant: cls}}
