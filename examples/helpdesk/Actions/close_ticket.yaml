name: close_ticket
label: Close a ticket whose problem is solved
type: record
objectName: ticket
mode: update
set: {status: closed}
