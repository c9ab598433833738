<?xml version="1.0" encoding="UTF-8"?>
<schemalist>
  <schema id="org.example.FerrySearch" path="/org/example/FerrySearch/">
    <key name="enabled-plugins" type="as">
      <default>['guide', 'islands', 'weather']</default>
      <summary>The ids of the plugins that are switched on</summary>
    </key>
    <key name="grants" type="a{sv}">
      <default>{}</default>
      <summary>For each sandboxed plugin's id, the list of the permissions that the user has allowed</summary>
    </key>
  </schema>
</schemalist>
