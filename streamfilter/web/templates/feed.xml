<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ urn("") }}</id>
  <title>{{ _("Documents for %(name)s", name=name) }}</title>
  <updated>{{ instant(updated) }}</updated>
  <author><name>streamfilter</name></author>
  <link rel="self" href="{{ site }}/feed/{{ token }}"/>
  <link rel="alternate" type="text/html" href="{{ site }}/"/>
  {% for item in items %}
  {% set data = item.data %}
  <entry>
    <id>{{ urn(data.document_id) }}</id>
    <title type="text">{{ item.title }}</title>
    <updated>{{ instant(outdated.get(item.id, item.arrived)) }}</updated>
    <link rel="alternate" href="{{ site }}/items/{{ item.id }}"/>
    {% if item.link %}
    <link rel="via" href="{{ item.link }}"/>
    {% endif %}
    {% if item.id in outdated %}
    <category scheme="urn:streamfilter:state" term="outdated"/>
    {% endif %}
    {% for term in data.terms %}
    <category term="{{ term }}"/>
    {% endfor %}
    <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
      {% if item.id in outdated %}
      <p><strong>{{ _("This is an earlier version. The document has been amended since, and the new version was not a match.") }}</strong></p>
      {% endif %}
      {% if data.cause == "desk" %}
      <p>{{ _("Sent by the library.") }} {{ data.note or "" }}</p>
      {% endif %}
      {% if data.passage %}
      <blockquote>{{ data.passage }}</blockquote>
      {% endif %}
      <p>{{ _("Updated.") ~ " " if item.updated }}{{ _("%(label)s: %(text)s", label=because[data.cause]|translated, text=data.terms|map("term", data.cause)|join(", ")) if data.terms }}</p>
    </div></content>
  </entry>
  {% endfor %}
</feed>
