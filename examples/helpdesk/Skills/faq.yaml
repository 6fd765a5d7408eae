name: faq
label: FAQ
instructions: For a question about how to do something, search the FAQ, and name your source.
tools: [search_knowledge]
