- title: Plan
  systemPrompt: Split the request into two to four questions that can each be answered alone.
  prompt: "{chat_user_prompt_last_three}"
  structuredOutputFile: questions

- type: JsonExtractor
  jsonToExtractFrom: "{agent1Output}"
  fieldToExtract: questions

- title: Answer every question at once
  type: ForEach
  items: "{agent2Output}"
  workflowName: investigate

- title: Report
  systemPrompt: Answer the request from the notes alone. Say what they leave open.
  prompt: |-
    Request: {chat_user_prompt_last_one}

    Notes:
    {agent3Output}
  maxResponseSizeInTokens: 1500
