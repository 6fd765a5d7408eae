- title: Answer
  systemPrompt: "{chat_system_prompt} Today is {todays_date_pretty}."
  lastMessagesToSendInsteadOfPrompt: 20
  maxResponseSizeInTokens: 1000
