# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: profiles.deputy.internal
spec:
  group: deputy.internal
  scope: Namespaced
  names:
    kind: Profile
    plural: profiles
    singular: profile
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
        description: A file in Users/ of Deputy's definitions.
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
              stream:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              verboseLogging:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              defaultParallelProcessWorkflow:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              fileMemoryToolWorkflow:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              discussionDirectory:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              sqlLiteDirectory:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              redactLogOutput:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              useFileLogging:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              description:
                type: string
              access:
                type: array
                items:
                  type: string
              port:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              customWorkflowOverride:
                type: boolean
              customWorkflow:
                type: string
              routingConfig:
                type: string
              categorizationWorkflow:
                type: string
              maxCategorizationAttempts:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              allowSharedWorkflows:
                type: boolean
              endpointConfigsSubDirectory:
                type: string
              presetConfigsSubDirectoryOverride:
                type: string
              workflowConfigsSubDirectoryOverride:
                type: string
              sharedWorkflowsSubDirectoryOverride:
                type: string
              structuredOutputConfigsSubDirectory:
                type: string
              chatPromptTemplateName:
                type: string
              chatCompleteAddUserAssistant:
                type: boolean
              chatCompletionAddMissingAssistantGenerator:
                type: boolean
              userWideWorkflowVariables:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              separateConversationInVariables:
                type: boolean
              conversationSeparationDelimiter:
                type: string
              clampPromptToContextWindow:
                type: boolean
              connectTimeoutInSeconds:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              useOfflineWikiApi:
                type: boolean
              offlineWikiApiHost:
                type: string
              offlineWikiApiPort:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              useOfflineResearcherApi:
                type: boolean
              offlineResearcherApiHost:
                type: string
              offlineResearcherApiPort:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              livenessToolCall:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                required:
                - toolName
                properties:
                  type:
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  description:
                    type: string
                  toolName:
                    type: string
                  arguments:
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
              interceptOpenWebUIToolRequests:
                type: boolean
              discussionIdMemoryFileWorkflowSettings:
                type: string
              contextCompactorSettingsFile:
                type: string
              chatSummaryToolWorkflow:
                type: string
              recentMemoryToolWorkflow:
                type: string
              conversationMemoryToolWorkflow:
                type: string
              encryptUsingApiKey:
                type: boolean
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
