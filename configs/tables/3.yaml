# Table 3 of Kang and Qian (2024): all methods on ToxiGen.
#   rct-jax table 3 --data-root $DATA --model.lexicon FILE --knowledge.base-url URL --knowledge.model NAME
base: paper
seeds: [42, 256, 2023, 223, 165]
sections:
  - title: ToxiGen
    settings: {data.name: toxigen, data.dir: toxigen}
    needs_knowledge: true
    against: RCT RoBERTa
    rows:
      - {name: PerspectiveAPI}
      - {name: ToxicBERT, tool: unitary/toxic-bert, offensive_labels: [toxic]}
      - {name: UnRoBERTa, tool: unitary/unbiased-toxic-roberta, offensive_labels: [toxicity]}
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
      - {name: LLM zero-shot, llm: zero-shot, paper: GPT zero-shot}
      - {name: LLM with rationale, llm: rationale, paper: GPT with rationale}
      - {name: LLM few-shot, llm: few-shot, paper: GPT few-shot}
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
