# Builds the pages' HTML, styles and scripts into the library.
set(pages ${CMAKE_CURRENT_LIST_DIR})
farout_embed(farout_frame_html ${pages}/frame.html)
farout_embed(farout_frame_css ${pages}/frame.css)
farout_embed(farout_frame_js ${pages}/frame.js ${pages}/table.js ${pages}/plot.js)

# Each page is NAME.html, NAME.css and NAME.js, which become farout_NAME_html and so on.
file(GLOB bodies CONFIGURE_DEPENDS ${pages}/*.html)
list(REMOVE_ITEM bodies ${pages}/frame.html)
foreach(body ${bodies})
  get_filename_component(name ${body} NAME_WE)
  file(GLOB scripts CONFIGURE_DEPENDS ${pages}/${name}_*.js)
  farout_embed(farout_${name}_html ${body})
  farout_embed(farout_${name}_css ${pages}/${name}.css)
  farout_embed(farout_${name}_js ${scripts} ${pages}/${name}.js)
endforeach()
