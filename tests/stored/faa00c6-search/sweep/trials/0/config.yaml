data:
  name: sample
  dir: null
  train: null
  dev: null
  test: null
  dev_fraction: 0.1
  seed: 0
  language: null
  columns: {}
  encoding: null
tasks:
- name: toxic
  labels: null
  multi_label: null
  question: null
  definition: null
  unscored: null
- name: target
  labels: null
  multi_label: null
  question: null
  definition: null
  unscored: null
model:
  encoder: TINY_ENCODER
  variant: no_tree
  lexicon: null
  encoder_layers: null
  ignore_weights: []
  lowercase: null
  max_length: 40
  template: '{text}'
  width: 128
  heads: 2
  blocks: 1
  share_tree: true
  readout: levels
  head_width: 7
  encoder_dropout: null
  tree_dropout: 0.1
  conv_dropout: 0.1
  head_dropout: 0.1
  alpha: 0.2
  epsilon: 0.01
  epsilon_floor: 0.005
  sinkhorn_iterations: 100
train:
  epochs: 1
  max_steps: null
  batch_size: 32
  micro_batches: 1
  learning_rate: 0.0077861156703186
  tree_learning_rate: 0.0005
  warmup: 0.1
  schedule: linear
  weight_decay: 0.01
  clip_norm: 1.0
  frozen_layers: null
  feature_cache: null
  knowledge_weight: 1.0
  hide_knowledge: 0.1
  patience: 5
  select_on: dev
  evaluate_every: null
  checkpoint_every: null
  log_every: 1
  seed: 42
distill:
  teacher: null
  teacher_weight: 0.5
  unlabelled: null
  inherit_weights: true
runtime:
  dtype: float32
  attention: auto
  remat: false
  shard_optimizer: false
  trackers: []
knowledge:
  base_url: null
  model: null
  cache: null
  api_key_env: OPENAI_API_KEY
  api_version: null
  language: null
  groups: null
  prompts: {}
  temperature: 0.0
  top_p: null
  seed: null
  max_tokens: 256
  reasoning_effort: null
  concurrency: 8
  requests_per_minute: null
  timeout: 120.0
  retries: 5
