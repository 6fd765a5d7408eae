# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queries.deputy.internal
spec:
  group: deputy.internal
  scope: Namespaced
  names:
    kind: Query
    plural: queries
    singular: query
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
        description: A file in Queries/ of Deputy's definitions.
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
              objectName:
                type: string
                pattern: ^[a-z_][a-z0-9_]*$
                maxLength: 50
              params:
                type: array
                items:
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
              query:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  fields:
                    type: array
                    maxItems: 100
                    items:
                      type: string
                      minLength: 1
                      maxLength: 500
                  where:
                    type: object
                    description: 'Such as {"status": {"param": "status"}, "n": {"$gt": 1}}'
                    x-kubernetes-preserve-unknown-fields: true
                  search:
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  orderBy:
                    type: array
                    maxItems: 10
                    items:
                      type: string
                      minLength: 1
                      maxLength: 500
                  limit:
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  offset:
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  groupBy:
                    type: array
                    maxItems: 10
                    items:
                      type: string
                      minLength: 1
                      maxLength: 500
                  aggregations:
                    type: array
                    maxItems: 20
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required:
                      - function
                      properties:
                        function:
                          type: string
                          enum:
                          - count
                          - count_distinct
                          - sum
                          - avg
                          - min
                          - max
                        field:
                          type: string
                          minLength: 1
                          maxLength: 500
                        alias:
                          type: string
                          pattern: ^[A-Za-z][A-Za-z0-9_]*$
                          maxLength: 50
                  having:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  expand:
                    type: array
                    maxItems: 100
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
            required:
            - label
            - objectName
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
