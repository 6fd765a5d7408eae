name: tickets
label: Find existing tickets
objectName: ticket
params: [status, {name: words, helpText: What the ticket is about}]
query:
  fields: [subject, status, priority]
  where: {status: {param: status}}
  search: {param: words}
