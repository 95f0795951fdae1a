# Table 3 of Kang and Qian (2024), on ToxiGen, sized for a CPU. It needs no LLM.
#   rct-jax table toxigen --data-root $DATA
base: fast
seeds: [42, 256, 2023]
sections:
  - title: ToxiGen
    settings: {data.name: toxigen, data.dir: toxigen, data.knowledge: shipped}
    needs_knowledge: true
    published: true
    note: >-
      The knowledge is model-written, without labels, by another LLM than the paper's. That LLM may have met
      ToxiGen in its training.
    against: RCT
    rows:
      - {name: RCT, run: shipped/toxigen/rct, paper: RCT BERT}
      - {name: Sentence pair, run: shipped/toxigen/pair, settings: {model.variant: pair}}
      - {name: Text alone, run: shipped/toxigen/cls, settings: {model.variant: cls}}
      - {name: TF-IDF, baseline: tfidf}
      - {name: TF-IDF with knowledge, baseline: tfidf-with-knowledge}
      - {name: The LLM's verdict, baseline: verdict, paper: GPT with rationale}
      - {name: ToxicBERT, tool: unitary/toxic-bert, offensive_labels: [toxic]}
