type: object
properties:
  questions:
    type: array
    items: {type: string}
    minItems: 1
    maxItems: 4
required: [questions]
additionalProperties: false
