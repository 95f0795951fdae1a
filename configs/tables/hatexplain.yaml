# Table 2 of Kang and Qian (2024), on HateXplain, sized for a CPU. It needs no LLM.
#   rct-jax table hatexplain --data-root $DATA
base: fast
seeds: [42, 256, 2023]
sections:
  - title: HateXplain
    settings: {data.name: hatexplain, data.dir: hatexplain, data.knowledge: shipped, train.epochs: 2}
    needs_knowledge: true
    published: true
    note: >-
      The knowledge is model-written, without labels, by another LLM than the paper's. That LLM may have met
      HateXplain in its training.
    against: RCT
    rows:
      - {name: RCT, run: shipped/hatexplain/rct, paper: RCT BERT}
      - {name: Sentence pair, run: shipped/hatexplain/pair, settings: {model.variant: pair}}
      - {name: Text alone, run: shipped/hatexplain/cls, settings: {model.variant: cls}}
      - {name: TF-IDF, baseline: tfidf}
      - {name: TF-IDF with knowledge, baseline: tfidf-with-knowledge}
      - {name: The LLM's verdict, baseline: verdict, paper: GPT with rationale}
      - {name: ToxicBERT, tool: unitary/toxic-bert, offensive_labels: [toxic]}
