- title: Draft
  lastMessagesToSendInsteadOfPrompt: 20
  maxResponseSizeInTokens: 1500

- title: Find faults
  endpointName: Critic
  systemPrompt: >-
    Check the draft for errors and gaps. List them between <faults> and </faults>.
    If there are none, reply with the word Fine.
  prompt: |-
    Request: {chat_user_prompt_last_one}

    Draft: {agent1Output}

- type: TagTextExtractor
  tagToExtractFrom: "{agent2Output}"
  fieldToExtract: faults
  defaultText: none

- type: ConditionalCustomWorkflow
  conditionalKey: "{agent3Output}"
  conditionalWorkflows: {none: keep, default: revise}
  scoped_variables: ["{agent1Output}", "{agent3Output}"]
