<schemalist>
  <schema id="org.example.App" path="/org/example/App/">
    <key name="enabled-plugins" type="as"><default>['a', 'absent']</default></key>
  </schema>
  <schema id="cafe" path="/org/example/App/cafe/">
    <key name="cups" type="u"><default>2</default></key>
  </schema>
  <schema id="cafe.table">
    <key name="seats" type="u"><default>4</default></key>
  </schema>
</schemalist>
