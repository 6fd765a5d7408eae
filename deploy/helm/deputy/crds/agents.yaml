# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agents.deputy.internal
spec:
  group: deputy.internal
  scope: Namespaced
  names:
    kind: Agent
    plural: agents
    singular: agent
    categories:
    - deputy
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
    - name: Reason
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].reason"
    - name: Message
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
      priority: 1
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
    schema:
      openAPIV3Schema:
        type: object
        description: A file in Agents/ of Deputy's definitions.
        required:
        - spec
        x-kubernetes-preserve-unknown-fields: true
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              name:
                type: string
                pattern: ^[a-z_][a-z0-9_]*$
                maxLength: 50
                description: Its name in Deputy. For a resource called NAME, the default is NAME, with _ for each -.
              label:
                type: string
                minLength: 1
                maxLength: 500
              description:
                type: string
                maxLength: 50000
              role:
                type: string
                minLength: 1
                maxLength: 500
              instructions:
                type: string
                maxLength: 50000
              skills:
                type: array
                items:
                  type: string
                  pattern: ^[a-z_][a-z0-9_]*$
                  maxLength: 50
              tools:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                  - type
                  - name
                  properties:
                    type:
                      type: string
                      enum:
                      - action
                      - flow
                      - query
                      - vector_search
                    name:
                      type: string
                      pattern: ^[a-z_][a-z0-9_]*$
                      maxLength: 50
              knowledge:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  indexes:
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 500
                  topics:
                    type: array
                    items:
                      type: string
                      minLength: 1
                      maxLength: 500
              model:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  provider:
                    type: string
                    enum:
                    - openai
                    - anthropic
                    - google
                    - mistral
                    - groq
                    - xai
                    - openrouter
                    - local
                  model:
                    type: string
                    minLength: 1
                    maxLength: 500
                  endpoint:
                    type: string
                    minLength: 1
                    maxLength: 500
                  temperature:
                    type: number
                    minimum: 0
                    maximum: 2
                  maxTokens:
                    type: integer
                    minimum: 1
                  topP:
                    type: number
                    minimum: 0
                    maximum: 1
              memory:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  description:
                    type: string
                  shortTerm:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      description:
                        type: string
                      maxMessages:
                        type: integer
                        minimum: 1
                      maxTokens:
                        type: integer
                        minimum: 1
                      strategy:
                        type: string
                        enum:
                        - sliding_window
                        - fifo
                        - importance
                        - semantic
                        - summary
                      minImportanceScore:
                        type: number
                        minimum: 0
                        maximum: 1
                      semanticThreshold:
                        type: number
                        minimum: 0
                        maximum: 1
                      summaryEndpointName:
                        type: string
                  longTerm:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      description:
                        type: string
                      enabled:
                        type: boolean
                      store:
                        type: string
                        enum:
                        - vector
                        - database
                        - redis
                      maxEntries:
                        type: integer
                        minimum: 1
                        maximum: 100000
                  reflectionInterval:
                    type: integer
                    minimum: 1
                    maximum: 100
              active:
                type: boolean
              permissions:
                type: array
                maxItems: 100
                items:
                  type: string
                  minLength: 1
                  maxLength: 500
              access:
                type: array
                items:
                  type: string
                  minLength: 1
                  maxLength: 500
              surface:
                type: string
                enum:
                - ask
                - build
              planning:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  maxIterations:
                    type: integer
                    minimum: 1
                    maximum: 100
              guardrails:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  maxTokensPerInvocation:
                    type: integer
                    minimum: 1
                  maxExecutionTimeSec:
                    type: number
              avatar:
                type: string
                minLength: 1
                maxLength: 500
            required:
            - label
            - role
            - instructions
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
                format: int64
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
