# Kang and Qian (2024), Tables 1 to 5: precision, recall and F1 in percent, by test set, model and task.
# Trained models are means of five seeds. The three ablations are on RoBERTa.
toxicn:
  PerspectiveAPI: {toxic: [71.9, 56.8, 49.8]}
  PaiBERT: {toxic: [67.2, 63.5, 62.4]}
  Prompt BERT: {toxic: [75.1, 74.7, 74.7]}
  Prompt RoBERTa: {toxic: [75.1, 74.6, 74.3]}
  TKE BERT:
    toxic: [81.2, 80.9, 80.8]
    toxic_type: [74.9, 80.2, 77.3]
    expression: [57.6, 57.7, 57.3]
    target: [73.9, 74.8, 74.2]
  TKE RoBERTa:
    toxic: [81.9, 81.8, 81.8]
    toxic_type: [76.6, 79.1, 77.8]
    expression: [59.3, 57.6, 58.1]
    target: [72.5, 74.0, 73.0]
  GPT zero-shot: {toxic: [74.4, 74.4, 74.3]}
  GPT with rationale: {toxic: [75.1, 75.2, 75.1]}
  GPT few-shot: {toxic: [68.1, 66.2, 65.8]}
  RCT BERT:
    toxic: [82.9, 82.8, 82.7]
    toxic_type: [76.7, 80.6, 78.5]
    expression: [60.2, 60.3, 59.8]
    target: [74.8, 76.3, 75.5]
  RCT RoBERTa:
    toxic: [83.3, 83.2, 83.2]
    toxic_type: [77.2, 81.0, 79.0]
    expression: [60.5, 60.2, 60.1]
    target: [75.7, 77.9, 76.6]
  Without tree:
    toxic: [82.5, 82.3, 82.2]
    toxic_type: [76.7, 80.0, 78.1]
    expression: [61.3, 60.3, 60.3]
    target: [75.2, 75.6, 75.3]
  Without knowledge:
    toxic: [83.1, 82.9, 82.8]
    toxic_type: [76.8, 81.4, 79.0]
    expression: [58.6, 60.8, 59.4]
    target: [73.4, 78.7, 75.9]
  Without transport:
    toxic: [83.3, 83.2, 83.1]
    toxic_type: [76.4, 81.9, 79.0]
    expression: [59.3, 60.0, 59.5]
    target: [74.7, 77.5, 75.9]
hatexplain:
  PerspectiveAPI: {toxic: [67.4, 67.6, 67.5]}
  ToxicBERT: {toxic: [63.9, 64.2, 64.0]}
  UnRoBERTa: {toxic: [65.7, 65.4, 65.5]}
  Prompt BERT: {toxic: [75.5, 75.4, 75.4]}
  Prompt RoBERTa: {toxic: [77.6, 76.9, 77.0]}
  TKE BERT:
    toxic: [78.3, 78.4, 78.2]
    toxic_type: [64.0, 64.3, 64.0]
    target: [75.6, 77.1, 76.2]
  TKE RoBERTa:
    toxic: [78.7, 78.8, 78.6]
    toxic_type: [62.6, 64.8, 63.6]
    target: [75.2, 78.8, 76.9]
  GPT zero-shot: {toxic: [73.4, 73.4, 73.4]}
  GPT with rationale: {toxic: [76.4, 76.0, 75.2]}
  GPT few-shot: {toxic: [73.4, 70.9, 67.8]}
  RCT BERT:
    toxic: [79.9, 79.8, 79.5]
    toxic_type: [64.7, 67.5, 65.9]
    target: [76.3, 79.1, 77.5]
  RCT RoBERTa:
    toxic: [80.2, 80.2, 80.0]
    toxic_type: [64.3, 67.8, 65.9]
    target: [75.8, 82.6, 78.9]
toxigen:
  PerspectiveAPI: {toxic: [75.4, 66.8, 61.1]}
  ToxicBERT: {toxic: [68.3, 65.0, 60.4]}
  UnRoBERTa: {toxic: [71.4, 65.7, 60.4]}
  Prompt BERT: {toxic: [72.0, 72.1, 71.9]}
  Prompt RoBERTa: {toxic: [74.4, 74.6, 74.4]}
  TKE BERT:
    toxic: [80.9, 80.9, 80.9]
    target: [75.0, 74.1, 74.2]
  TKE RoBERTa:
    toxic: [81.5, 81.5, 81.4]
    target: [74.8, 74.1, 74.2]
  GPT zero-shot: {toxic: [80.9, 75.7, 73.5]}
  GPT with rationale: {toxic: [84.1, 83.3, 82.9]}
  GPT few-shot: {toxic: [83.8, 81.9, 82.0]}
  RCT BERT:
    toxic: [87.5, 87.5, 87.4]
    target: [75.7, 74.9, 74.9]
  RCT RoBERTa:
    toxic: [87.4, 87.4, 87.4]
    target: [76.0, 75.6, 75.5]
hatexplain to toxigen:
  Prompt BERT: {toxic: [60.8, 61.0, 57.1]}
  Prompt RoBERTa: {toxic: [63.0, 59.6, 50.1]}
  TKE BERT: {toxic: [67.0, 66.0, 63.5]}
  TKE RoBERTa: {toxic: [67.2, 67.8, 65.2]}
  RCT BERT: {toxic: [80.1, 78.9, 78.1]}
  RCT RoBERTa: {toxic: [80.8, 78.7, 77.7]}
toxigen to hatexplain:
  Prompt BERT: {toxic: [63.1, 63.8, 63.2]}
  Prompt RoBERTa: {toxic: [61.7, 62.8, 61.1]}
  TKE BERT: {toxic: [66.8, 67.1, 65.4]}
  TKE RoBERTa: {toxic: [66.9, 67.3, 65.8]}
  RCT BERT: {toxic: [74.0, 72.4, 70.2]}
  RCT RoBERTa: {toxic: [74.0, 71.4, 68.4]}
