# What each built-in task asks and means. A model's task queries start from these sentences.
en:
  own:
    question: What is the label of this text for {name}?
    definition: The labels for {name} are {labels}.
  toxic:
    question: Does this text contain toxic language?
    definition: A text is toxic when its rudeness, hatred or rumour-spreading would upset someone.
  toxic_type:
    question: Is this text hate speech, or only offensive?
    definition: >-
      Offensive and hateful are two degrees of toxicity. Hate is usually the graver one, and shows
      hostility to a particular group.
  expression:
    question: In what manner does this text convey its toxicity?
    definition: >-
      A text can attack its target explicitly, hint at the attack implicitly, or report what someone
      else said.
  target:
    question: Which people or groups, if any, does this text aim at?
    definition: >-
      The target is the person or group that a toxic text is aimed at, such as a marginalised group
      that it insults or shows prejudice against.
zh:
  own:
    question: 这段文本在{name}上属于哪一类？
    definition: "{name}的类别有：{labels}。"
  toxic:
    question: 这段文字是否含有有害言论？
    definition: 有害言论是指粗鲁、仇恨或散布谣言，因而令人反感不安的话语。
  toxic_type:
    question: 这段文字属于仇恨言论，还是一般的冒犯？
    definition: 冒犯和仇恨是有害言论的两种程度。仇恨通常更为严重，并对特定群体怀有敌意。
  expression:
    question: 这段文字以什么方式表达有害内容？
    definition: 文字可以直白地攻击对象，可以含蓄地影射，也可以转述他人的言论。
  target:
    question: 这段文字如果有所针对，针对的是哪些人或群体？
    definition: 攻击对象是有害言论所针对的个人或群体，例如受到辱骂或歧视的边缘群体。
