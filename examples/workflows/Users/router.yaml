routingConfig: topics
categorizationWorkflow: categorize
maxCategorizationAttempts: 2
