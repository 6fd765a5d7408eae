# To work from sources, put a WebFetch or a Wikipedia node first and add its output to the prompt.
- systemPrompt: Answer in a few sentences, with facts only. Say so if you are unsure.
  prompt: "{agent1Input}"

- type: StringConcatenator
  strings: ["Q: {agent1Input}", "A: {agent1Output}"]
  delimiter: "\n"
