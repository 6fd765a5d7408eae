# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apitypes.deputy.internal
spec:
  group: deputy.internal
  scope: Namespaced
  names:
    kind: ApiType
    plural: apitypes
    singular: apitype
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
        description: A file in ApiTypes/ of Deputy's definitions.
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
                description: Its name in Deputy. For a resource called NAME, the default is NAME.
              type:
                type: string
                enum:
                - openAIChatCompletion
                - claudeMessages
                - ollamaApiChat
                - openAIV1Completion
                - koboldCppGenerate
                - ollamaApiGenerate
                - openAIEmbeddings
                - ollamaEmbeddings
              nameForDisplayOnly:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              description:
                type: string
              presetType:
                type: string
              streamPropertyName:
                type: string
              maxNewTokensPropertyName:
                type: string
              truncateLengthPropertyName:
                type: string
              samplerFieldMap:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              supportsChatTemplateKwargs:
                type: boolean
              thinking:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  type:
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  description:
                    type: string
                  mode:
                    type: string
                    enum:
                    - bool
                    - effort
                    - unsupported
                  field:
                    type: string
                  location:
                    type: string
              structuredOutput:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                required:
                - field
                properties:
                  type:
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  description:
                    type: string
                  field:
                    type: string
                  style:
                    type: string
                    enum:
                    - raw
                    - openaiJsonSchema
                  strict:
                    type: boolean
            required:
            - type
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
