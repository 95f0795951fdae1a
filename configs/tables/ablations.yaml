# Table 5 of Kang and Qian (2024), the ablations, sized for a CPU. It needs no LLM.
#   rct-jax table ablations --data-root $DATA
# The paper's are on ToxiCN. These are on HateXplain, and the whole model's runs are those of its table.
base: fast
seeds: [42, 256, 2023]
sections:
  - title: Ablations on HateXplain
    settings: {data.name: hatexplain, data.dir: hatexplain, data.knowledge: shipped, train.epochs: 2}
    needs_knowledge: true
    note: >-
      The knowledge is model-written, without labels, by another LLM than the paper's. That LLM may have met
      HateXplain in its training.
    against: RCT
    rows:
      - {name: RCT, run: shipped/hatexplain/rct, paper: RCT BERT}
      - {name: Mean readout, run: shipped/hatexplain/mean-readout, settings: {model.readout: mean}}
      - {name: Without transport, run: shipped/hatexplain/no-transport, settings: {model.variant: no_transport}}
      - {name: Without tree, run: shipped/hatexplain/no-tree, settings: {model.variant: no_tree}}
      - {name: Without knowledge, run: shipped/hatexplain/no-knowledge, settings: {model.variant: no_knowledge}}
      - {name: Sentence pair, run: shipped/hatexplain/pair, settings: {model.variant: pair}}
      - {name: Text alone, run: shipped/hatexplain/cls, settings: {model.variant: cls}}
      - {name: TF-IDF, baseline: tfidf}
      - {name: TF-IDF with knowledge, baseline: tfidf-with-knowledge}
      - {name: The LLM's verdict, baseline: verdict}
