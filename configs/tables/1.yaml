# Table 1 of Kang and Qian (2024): all methods on ToxiCN.
#   rct-jax table 1 --data-root $DATA --model.lexicon FILE --knowledge.base-url URL --knowledge.model NAME
base: paper
seeds: [42, 256, 2023, 223, 165]
sections:
  - title: ToxiCN
    settings: {data.name: toxicn, data.dir: toxicn}
    needs_knowledge: true
    against: RCT RoBERTa
    rows:
      - {name: PerspectiveAPI}
      - {name: PaiBERT}
      - name: Prompt BERT
        run: toxicn/prompt-bert
        settings: {model.variant: prompt, model.encoder: google-bert/bert-base-chinese}
      - name: Prompt RoBERTa
        run: toxicn/prompt-roberta
        settings: {model.variant: prompt, model.encoder: hfl/chinese-roberta-wwm-ext}
      - name: TKE BERT
        run: toxicn/tke-bert
        settings: {model.variant: tke, model.encoder: google-bert/bert-base-chinese}
      - name: TKE RoBERTa
        run: toxicn/tke-roberta
        settings: {model.variant: tke, model.encoder: hfl/chinese-roberta-wwm-ext}
      - {name: LLM zero-shot, llm: zero-shot, paper: GPT zero-shot}
      - {name: LLM with rationale, llm: rationale, paper: GPT with rationale}
      - {name: LLM few-shot, llm: few-shot, paper: GPT few-shot}
      - name: RCT BERT
        run: toxicn/rct-bert
        settings: {model.encoder: google-bert/bert-base-chinese}
      - name: RCT RoBERTa
        run: toxicn/rct-roberta
        settings: {model.encoder: hfl/chinese-roberta-wwm-ext}
      - name: RCT RoBERTa, mean readout
        run: toxicn/rct-roberta-mean
        paper: RCT RoBERTa
        settings: {model.encoder: hfl/chinese-roberta-wwm-ext, model.readout: mean}
