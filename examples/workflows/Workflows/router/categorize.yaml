- title: Choose a category
  systemPrompt: |-
    Sort the message into one category:{category_colon_descriptions_newline_bulletpoint}
    Reply with one word: {categoriesSeparatedByOr}.
  prompt: |-
    Message: {chat_user_prompt_last_one}
    Category:
  maxResponseSizeInTokens: 8
