# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: modelendpoints.deputy.internal
spec:
  group: deputy.internal
  scope: Namespaced
  names:
    kind: ModelEndpoint
    plural: modelendpoints
    singular: modelendpoint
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
        description: A file in Endpoints/ of Deputy's definitions.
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
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              modelNameForDisplayOnly:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              thinkTagText:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              description:
                type: string
              endpoint:
                type: string
              apiTypeConfigFileName:
                type: string
              promptTemplate:
                type: string
              apiKey:
                type: string
              apiKeySecret:
                type: string
              modelNameToSendToAPI:
                type: string
              dontIncludeModel:
                type: boolean
              concurrency:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              maxContextTokenSize:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              clampPromptToContextWindow:
                type: boolean
              wilmerContextEstimationLevel:
                type: string
                enum:
                - conservative
                - balanced
                - aggressive
                - xaggressive
              addGenerationPrompt:
                type: boolean
              presetSamplers:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              appendPresetName:
                type: string
              addTextToStartOfSystem:
                type: boolean
              textToAddToStartOfSystem:
                type: string
              addTextToStartOfPrompt:
                type: boolean
              textToAddToStartOfPrompt:
                type: string
              addTextToStartOfCompletion:
                type: boolean
              textToAddToStartOfCompletion:
                type: string
              ensureTextAddedToAssistantWhenChatCompletion:
                type: boolean
              removeThinking:
                type: boolean
              startThinkTag:
                type: string
              endThinkTag:
                type: string
              expectOnlyClosingThinkTag:
                type: boolean
              openingTagGracePeriod:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              trimBeginningAndEndLineBreaks:
                type: boolean
              removeCustomTextFromResponseStartEndpointWide:
                type: boolean
              responseStartTextToRemoveEndpointWide:
                type: array
                items:
                  type: string
              backupEndpointName:
                type: string
              backupPresetName:
                type: string
              allowRemoteBackup:
                type: boolean
              backendSupportsToolTurns:
                type: boolean
            required:
            - endpoint
            - apiTypeConfigFileName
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
