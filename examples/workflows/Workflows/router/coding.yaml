- title: Answer with code
  systemPrompt: "{chat_system_prompt} You are a careful programmer. Give working code first, then a short explanation."
  lastMessagesToSendInsteadOfPrompt: 20
  maxResponseSizeInTokens: 2000
  allowTools: true
