# Table 3 of Kang and Qian (2024) with the ablations of their Table 5, sized for a CPU.
# It needs ToxiGen's two files in $DATA/toxigen, and no LLM: the knowledge ships, and is model-written.
#   rct-jax table toxigen --data-root $DATA
base: fast
seeds: [42, 256, 2023]
sections:
  - title: ToxiGen with knowledge
    settings: {data.name: toxigen_explained, data.dir: toxigen}
    needs_knowledge: true
    published: true
    note: >-
      The knowledge is model-written, by another LLM than the paper's, under a shorter limit and without labels.
      That LLM may have met ToxiGen in its training.
    against: Full
    rows:
      - {name: Full, run: toxigen-explained/full, paper: RCT BERT}
      - {name: Without tree, run: toxigen-explained/no-tree, settings: {model.variant: no_tree}}
      - {name: Without transport, run: toxigen-explained/no-transport, settings: {model.variant: no_transport}}
      - {name: Pair, run: toxigen-explained/pair, settings: {model.variant: pair}}
      - name: The preset pair
        run: toxigen-explained/pair-all
        settings: {model.variant: pair, train.frozen_layers: null, train.learning_rate: 1e-4, train.epochs: 2}
      - {name: Without knowledge, run: toxigen-explained/no-knowledge, settings: {model.variant: no_knowledge}}
      - {name: CLS, run: toxigen-explained/cls, settings: {model.variant: cls}}
      - {name: TF-IDF, baseline: tfidf}
      - {name: TF-IDF with knowledge, baseline: tfidf-with-knowledge}
      - {name: The LLM's verdict, baseline: verdict, paper: GPT with rationale}
