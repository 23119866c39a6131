# The core is installed beside the module files, where Slicer's Python finds it.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "prosregnet/*.py")
file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "prosregnet/*")
list(FILTER resources EXCLUDE REGEX "\\.pyc?$|__pycache__")
set(destination "${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}")

ctkMacroCompilePythonScript(
  TARGET_NAME ProsRegNetCore
  SCRIPTS "${scripts}"
  RESOURCES "${resources}"
  DESTINATION_DIR "${destination}"
  INSTALL_DIR "${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}"
  NO_INSTALL_SUBDIR
  )

# The modules read their requirements from it at first use.
configure_file("${PROJECT_SOURCE_DIR}/pyproject.toml" "${destination}/prosregnet/pyproject.toml" COPYONLY)
