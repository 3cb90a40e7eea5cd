<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0" metadata-complete="true">
  <request-character-encoding>UTF-8</request-character-encoding>
  <servlet>
    <servlet-name>jsp</servlet-name>
    <servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class>
  </servlet>
  <servlet>
    <servlet-name>echo</servlet-name>
    <jsp-file>/WEB-INF/echo.jsp</jsp-file>
    <multipart-config/>
  </servlet>
  <servlet-mapping>
    <servlet-name>echo</servlet-name>
    <url-pattern>/echo/*</url-pattern>
  </servlet-mapping>
</web-app>
