- type: StaticResponse
  content: "{agent1Input}"
