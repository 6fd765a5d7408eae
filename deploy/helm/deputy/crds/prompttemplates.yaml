# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: prompttemplates.deputy.internal
spec:
  group: deputy.internal
  scope: Namespaced
  names:
    kind: PromptTemplate
    plural: prompttemplates
    singular: prompttemplate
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
        description: A file in PromptTemplates/ of Deputy's definitions.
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
              promptTemplateGenSeparator:
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              description:
                type: string
              promptTemplateSystemPrefix:
                type: string
              promptTemplateSystemSuffix:
                type: string
              promptTemplateUserPrefix:
                type: string
              promptTemplateUserSuffix:
                type: string
              promptTemplateAssistantPrefix:
                type: string
              promptTemplateAssistantSuffix:
                type: string
              promptTemplateSystemmesPrefix:
                type: string
              promptTemplateSystemmesSuffix:
                type: string
              promptTemplateEndToken:
                type: string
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
