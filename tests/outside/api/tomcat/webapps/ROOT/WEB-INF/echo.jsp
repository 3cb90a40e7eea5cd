<%-- Answers with the path, parameters and files as Tomcat parsed them. /guarded redirects to /login. --%>
<%@ page contentType="application/json; charset=UTF-8" session="false" import="java.util.*" %>
<%!
  static String quote(String text) {
    StringBuilder json = new StringBuilder("\"");
    for (char unit : text.toCharArray()) json.append(String.format("\\u%04x", (int) unit));
    return json.append('"').toString();
  }
%>
<%
  if ("/guarded".equals(request.getPathInfo())) {
    response.sendRedirect("/echo/login");
    return;
  }

  StringJoiner parameters = new StringJoiner(",", "{", "}");
  for (Map.Entry<String, String[]> entry : request.getParameterMap().entrySet()) {
    StringJoiner values = new StringJoiner(",", "[", "]");
    for (String value : entry.getValue()) values.add(quote(value));
    parameters.add(quote(entry.getKey()) + ":" + values);
  }

  StringJoiner files = new StringJoiner(",", "[", "]");
  if (String.valueOf(request.getContentType()).startsWith("multipart/")) {
    for (Part part : request.getParts()) {
      if (part.getSubmittedFileName() == null) continue;
      String base64 = Base64.getEncoder().encodeToString(part.getInputStream().readAllBytes());
      files.add(String.format("{\"name\":%s,\"filename\":%s,\"type\":%s,\"base64\":\"%s\"}",
          quote(part.getName()), quote(part.getSubmittedFileName()), quote(part.getContentType()), base64));
    }
  }

  out.print(String.format("{\"path\":%s,\"parameters\":%s,\"files\":%s}", quote(request.getPathInfo()), parameters, files));
%>
