- title: Look it up as the user
  type: Agent
  systemPrompt: Answer questions about access control. Get every fact from a tool.
  tools: ["list_*", "get_*", explain_access, who_can]
