openapi: 3.1.0
info: { title: Tickets, version: "1" }
paths:
  /{workspace}/tickets:
    parameters:
      - { name: workspace, in: path, required: true, schema: { type: string } }
    get:
      operationId: listTickets
      summary: List the open tickets
      responses:
        "200":
          description: The tickets, oldest first.
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Ticket" } }
    post:
      operationId: createTicket
      summary: Open a ticket
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewTicket" }
      responses:
        "201":
          description: The new ticket.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Ticket" }
    delete:
      operationId: purgeTickets
      summary: Delete every ticket
      responses:
        "204": { description: They are gone. }
components:
  schemas:
    Priority: { type: string, enum: [low, normal, urgent] }
    NewTicket:
      type: object
      required: [subject]
      properties:
        subject: { type: string, description: The problem in one line. }
        priority: { $ref: "#/components/schemas/Priority" }
    Ticket:
      allOf:
        - $ref: "#/components/schemas/NewTicket"
        - type: object
          required: [id, workspace]
          properties:
            id: { type: integer }
            workspace: { type: string }
