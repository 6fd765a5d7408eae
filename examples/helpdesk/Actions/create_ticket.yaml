name: create_ticket
label: Open a new ticket
type: record
objectName: ticket
mode: create
params: [subject, details, priority]
successMessage: The ticket is open.
