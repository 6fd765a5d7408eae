type: openAIChatCompletion
streamPropertyName: stream
maxNewTokensPropertyName: max_tokens
structuredOutput: {field: response_format, style: openaiJsonSchema}
