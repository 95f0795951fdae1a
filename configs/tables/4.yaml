# Table 4 of Kang and Qian (2024): the runs of Tables 2 and 3, each on the other corpus.
#   rct-jax table 4 --data-root $DATA --model.lexicon FILE --knowledge.base-url URL --knowledge.model NAME
base: paper
seeds: [42, 256, 2023, 223, 165]
sections:
  - title: HateXplain to ToxiGen
    settings: {data.name: hatexplain, data.dir: hatexplain}
    test: toxigen:toxigen
    tasks: [toxic]
    needs_knowledge: true
    against: RCT RoBERTa
    rows:
      - name: Prompt BERT
        run: hatexplain/prompt-bert
        settings: {model.variant: prompt, model.encoder: google-bert/bert-base-uncased}
      - name: Prompt RoBERTa
        run: hatexplain/prompt-roberta
        settings: {model.variant: prompt, model.encoder: FacebookAI/roberta-base}
      - name: TKE BERT
        run: hatexplain/tke-bert
        settings: {model.variant: tke, model.encoder: google-bert/bert-base-uncased}
      - name: TKE RoBERTa
        run: hatexplain/tke-roberta
        settings: {model.variant: tke, model.encoder: FacebookAI/roberta-base}
      - name: RCT BERT
        run: hatexplain/rct-bert
        settings: {model.encoder: google-bert/bert-base-uncased}
      - name: RCT RoBERTa
        run: hatexplain/rct-roberta
        settings: {model.encoder: FacebookAI/roberta-base}
      - name: RCT RoBERTa, mean readout
        run: hatexplain/rct-roberta-mean
        paper: RCT RoBERTa
        settings: {model.encoder: FacebookAI/roberta-base, model.readout: mean}
  - title: ToxiGen to HateXplain
    settings: {data.name: toxigen, data.dir: toxigen}
    test: hatexplain:hatexplain
    tasks: [toxic]
    needs_knowledge: true
    against: RCT RoBERTa
    rows:
      - name: Prompt BERT
        run: toxigen/prompt-bert
        settings: {model.variant: prompt, model.encoder: google-bert/bert-base-uncased}
      - name: Prompt RoBERTa
        run: toxigen/prompt-roberta
        settings: {model.variant: prompt, model.encoder: FacebookAI/roberta-base}
      - name: TKE BERT
        run: toxigen/tke-bert
        settings: {model.variant: tke, model.encoder: google-bert/bert-base-uncased}
      - name: TKE RoBERTa
        run: toxigen/tke-roberta
        settings: {model.variant: tke, model.encoder: FacebookAI/roberta-base}
      - name: RCT BERT
        run: toxigen/rct-bert
        settings: {model.encoder: google-bert/bert-base-uncased}
      - name: RCT RoBERTa
        run: toxigen/rct-roberta
        settings: {model.encoder: FacebookAI/roberta-base}
      - name: RCT RoBERTa, mean readout
        run: toxigen/rct-roberta-mean
        paper: RCT RoBERTa
        settings: {model.encoder: FacebookAI/roberta-base, model.readout: mean}
