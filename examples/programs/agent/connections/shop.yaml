openapi: 3.1.0
info: { title: Shop, version: "1" }
servers: [{ url: "https://shop.example.com" }]
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List the orders
      parameters:
        - { name: page, in: query, schema: { type: integer, minimum: 1, default: 1 } }
      responses:
        "200":
          description: Up to 25 orders.
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Order" } }
  /orders/{order_id}/refunds:
    post:
      operationId: refundOrder
      summary: Refund an order
      parameters:
        - { name: order_id, in: path, required: true, schema: { type: integer } }
      responses:
        "201":
          description: The refund.
          content:
            application/json:
              schema:
                type: object
                required: [order_id, cents]
                properties: { order_id: { type: integer }, cents: { type: integer } }
components:
  schemas:
    Order:
      type: object
      required: [id, customer, cents, days_late]
      properties:
        id: { type: integer }
        customer: { type: string }
        item: { type: string }
        cents: { type: integer }
        days_late: { type: integer }
