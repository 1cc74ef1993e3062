#!/bin/bash
set -e
mkdir -p /site/public
{
  echo '<pages>'
  sed -n 's|^\(.*\) published$|  <page href="\1"/>|p' /site/pages.txt
  echo '</pages>'
} > /site/public/page-index.xml
