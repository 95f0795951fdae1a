# Table 1 of Kang and Qian (2024), on ToxiCN, sized for a CPU. It needs no LLM.
#   rct-jax table toxicn --data-root $DATA
base: fast
seeds: [42]
sections:
  - title: ToxiCN
    settings:
      data.name: toxicn
      data.dir: toxicn
      data.knowledge: shipped
      model.encoder: google-bert/bert-base-chinese
      model.knowledge_layers: null
      train.frozen_layers: 8
      train.learning_rate: 1e-4
    needs_knowledge: true
    published: true
    note: >-
      The knowledge is model-written, without labels, by another LLM than the paper's. That LLM may have met
      ToxiCN in its training. The analyses are of use only under ToxiCN's non-commercial terms.
    against: RCT
    rows:
      - {name: RCT, run: shipped/toxicn/rct, paper: RCT BERT}
      - {name: Sentence pair, run: shipped/toxicn/pair, settings: {model.variant: pair}}
      - {name: Text alone, run: shipped/toxicn/cls, settings: {model.variant: cls}}
      - {name: TF-IDF, baseline: tfidf}
      - {name: TF-IDF with knowledge, baseline: tfidf-with-knowledge}
      - {name: The LLM's verdict, baseline: verdict, paper: GPT with rationale}
