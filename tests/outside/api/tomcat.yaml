# The operations that tomcat.test.ts calls. One page, tomcat/webapps/ROOT/WEB-INF/echo.jsp, answers them all.
openapi: 3.1.0
info: { title: Echo, version: "1" }
paths:
  /query:
    get:
      operationId: query
      parameters:
        - { name: "page[size]", in: query, schema: { type: integer } }
        - { name: filter, in: query, style: deepObject, explode: true, schema: { type: object } }
        - { name: pipes, in: query, style: pipeDelimited, explode: false, schema: { $ref: "#/components/schemas/Texts" } }
        - { name: spaces, in: query, style: spaceDelimited, explode: false, schema: { $ref: "#/components/schemas/Texts" } }
        - { name: reserved, in: query, allowReserved: true, schema: { type: string } }
        - { name: plain, in: query, schema: { type: string } }
        - name: exploded
          in: query
          schema: { type: object, properties: { tag: { $ref: "#/components/schemas/Texts" }, state: { type: string } } }
  /fixed?fields[user]=name|email:
    get:
      operationId: fixed
      parameters: [{ name: plain, in: query, schema: { type: string } }]
  /segment/{name}:
    get:
      operationId: segment
      parameters: [{ name: name, in: path, required: true, schema: { type: string } }]
  /pattern/{name}:
    get:
      operationId: by_pattern
      parameters: [{ name: name, in: path, required: true, schema: { type: string, pattern: "racks/[^/]+/slots/[^/]+" } }]
  /reserved/{name}:
    get:
      operationId: by_reserved
      parameters: [{ name: name, in: path, required: true, allowReserved: true, schema: { type: string } }]
  /plus/{+name}:
    get:
      operationId: by_plus
      parameters: [{ name: name, in: path, required: true, schema: { type: string } }]
  /glob/{name=racks/*/slots/*}:
    get:
      operationId: by_glob
      parameters: [{ name: name, in: path, required: true, schema: { type: string } }]
  /extension/{name}:
    get:
      operationId: by_extension
      parameters: [{ name: name, in: path, required: true, x-multi-segment: true, schema: { type: string } }]
  /azure/{name}:
    get:
      operationId: by_azure
      parameters: [{ name: name, in: path, required: true, x-ms-skip-url-encoding: true, schema: { type: string } }]
  /form:
    post:
      operationId: form
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              properties:
                title: { type: string }
                note: { type: string }
                due: { type: [string, "null"], format: date }
                tags: { $ref: "#/components/schemas/Texts" }
                pipes: { $ref: "#/components/schemas/Texts" }
                meta: { type: object }
            encoding:
              pipes: { style: pipeDelimited, explode: false }
              meta: { style: deepObject, explode: true }
  /typed:
    post:
      operationId: upload_typed
      requestBody:
        content:
          multipart/form-data:
            schema:
              type: object
              properties:
                title: { type: string }
                tags: { $ref: "#/components/schemas/Texts" }
                scans: { type: array, items: { type: string, format: binary } }
  /untyped:
    post:
      operationId: upload_untyped
      requestBody: { content: { multipart/form-data: {} } }
  /binary:
    post:
      operationId: upload_binary
      requestBody: { content: { multipart/form-data: { schema: { type: string, format: binary } } } }
  /empty-schema:
    post:
      operationId: upload_empty_schema
      requestBody: { content: { multipart/form-data: { schema: { type: object, properties: { file: {} } } } } }
  /guarded:
    post:
      operationId: guarded
components:
  schemas:
    Texts: { type: array, items: { type: string } }
