endpoint: http://127.0.0.1:11434
apiTypeConfigFileName: OpenAI
modelNameToSendToAPI: llama3.2
