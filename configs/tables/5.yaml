# Table 5 of Kang and Qian (2024): the ablations, on ToxiCN. The whole model's runs are those of Table 1.
#   rct-jax table 5 --data-root $DATA --knowledge.base-url URL --knowledge.model NAME
base: paper
seeds: [42, 256, 2023, 223, 165]
sections:
  - title: Ablations on ToxiCN
    settings: {data.name: toxicn, data.dir: toxicn, model.encoder: hfl/chinese-roberta-wwm-ext}
    needs_knowledge: true
    against: RCT RoBERTa
    rows:
      - {name: RCT RoBERTa, run: toxicn/rct-roberta}
      - {name: Mean readout, run: toxicn/rct-roberta-mean, paper: RCT RoBERTa, settings: {model.readout: mean}}
      - {name: Without tree, run: toxicn/no-tree-roberta, settings: {model.variant: no_tree}}
      - {name: Without knowledge, run: toxicn/no-knowledge-roberta, settings: {model.variant: no_knowledge}}
      - {name: Without transport, run: toxicn/no-transport-roberta, settings: {model.variant: no_transport}}
