<!-- One loopback connector with Tomcat's default strictness, and no shutdown port. -->
<Server port="-1">
  <Service name="Catalina">
    <Connector address="127.0.0.1" port="${http.port}"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps" autoDeploy="false"/>
    </Engine>
  </Service>
</Server>
