- systemPrompt: Rewrite the draft so that it has none of these faults. Reply with the new answer only.
  prompt: |-
    Request: {chat_user_prompt_last_one}

    Draft: {agent1Input}

    Faults: {agent2Input}
  maxResponseSizeInTokens: 1500
