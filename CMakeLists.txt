cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(ProsRegNet)

# The addresses under example.org stand in for the public repository: see docs/slicer.md.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerProsRegNet")
set(EXTENSION_CONTRIBUTORS "The ProsRegNet project")
set(EXTENSION_DESCRIPTION "Prostate image registration: histology with its cancer outlines onto MRI, MR to ultrasound, and re-stained slides, with manual correction and tumour-board review. For research use only.")
set(EXTENSION_ICONURL "https://example.org/SlicerProsRegNet/Resources/ProsRegNet.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerProsRegNet/docs/images/overview.jpg")
set(EXTENSION_DEPENDS "PyTorch")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# A module is a folder that holds a Python file of its own name, with its form and icon under Resources.
function(prosregnet_add_module)
  get_filename_component(name "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "Resources/*")
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${name}.py RESOURCES ${resources} WITH_GENERIC_TESTS)
  if(BUILD_TESTING)
    slicer_add_python_unittest(SCRIPT ${name}.py)
  endif()
endfunction()

add_subdirectory(src)
add_subdirectory(ProsRegNet)
add_subdirectory(MRTRUSRegistration)
add_subdirectory(RestainRegistration)
add_subdirectory(TumorBoardReview)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
