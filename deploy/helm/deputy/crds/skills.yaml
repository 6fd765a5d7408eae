# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: skills.deputy.internal
spec:
  group: deputy.internal
  scope: Namespaced
  names:
    kind: Skill
    plural: skills
    singular: skill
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
        description: A file in Skills/ of Deputy's definitions.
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
              tools:
                type: array
                items:
                  type: string
                  pattern: ^[A-Za-z0-9_-]{1,64}\*?$
              instructions:
                type: string
                maxLength: 50000
              triggerConditions:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                  - field
                  - value
                  properties:
                    field:
                      type: string
                      minLength: 1
                      maxLength: 500
                    operator:
                      type: string
                      enum:
                      - eq
                      - neq
                      - in
                      - not_in
                      - contains
                    value:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
              triggerPhrases:
                type: array
                items:
                  type: string
                  minLength: 1
                  maxLength: 500
              permissions:
                type: array
                maxItems: 100
                items:
                  type: string
                  minLength: 1
                  maxLength: 500
              active:
                type: boolean
              surface:
                type: string
                enum:
                - ask
                - build
                - both
            required:
            - label
            - tools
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
