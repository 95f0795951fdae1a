# Table 4 of Kang and Qian (2024), from one corpus to the other, sized for a CPU. It needs no LLM.
#   rct-jax table transfer --data-root $DATA
# Its runs are those of the tables hatexplain and toxigen, but for those on RoBERTa.
base: fast
seeds: [42, 256, 2023]
sections:
  - title: HateXplain to ToxiGen
    settings: {data.name: hatexplain, data.dir: hatexplain, data.knowledge: shipped, train.epochs: 2}
    test: toxigen:toxigen
    tasks: [toxic]
    needs_knowledge: true
    note: &model-written >-
      The knowledge is model-written, without labels, by another LLM than the paper's. That LLM may have met
      both corpora in its training.
    against: RCT
    rows:
      - {name: RCT, run: shipped/hatexplain/rct, paper: RCT BERT}
      - name: RCT on RoBERTa
        run: shipped/hatexplain/rct-roberta
        paper: RCT RoBERTa
        settings: &roberta
          model.encoder: FacebookAI/roberta-base
          model.knowledge_layers: null
          train.frozen_layers: 8
          train.learning_rate: 5e-5
          train.epochs: 1
          train.max_steps: 250
      - {name: Sentence pair, run: shipped/hatexplain/pair, settings: {model.variant: pair}}
      - {name: Text alone, run: shipped/hatexplain/cls, settings: {model.variant: cls}}
      - {name: TF-IDF, baseline: tfidf}
      - {name: TF-IDF with knowledge, baseline: tfidf-with-knowledge}
      - {name: The LLM's verdict, baseline: verdict}
  - title: ToxiGen to HateXplain
    settings: {data.name: toxigen, data.dir: toxigen, data.knowledge: shipped}
    test: hatexplain:hatexplain
    tasks: [toxic]
    needs_knowledge: true
    note: *model-written
    against: RCT
    rows:
      - {name: RCT, run: shipped/toxigen/rct, paper: RCT BERT}
      - {name: RCT on RoBERTa, run: shipped/toxigen/rct-roberta, paper: RCT RoBERTa, settings: *roberta}
      - {name: Sentence pair, run: shipped/toxigen/pair, settings: {model.variant: pair}}
      - {name: Text alone, run: shipped/toxigen/cls, settings: {model.variant: cls}}
      - {name: TF-IDF, baseline: tfidf}
      - {name: TF-IDF with knowledge, baseline: tfidf-with-knowledge}
      - {name: The LLM's verdict, baseline: verdict}
