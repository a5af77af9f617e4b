# pullback::pullback, shared or static.
pullback_glob(library_sources src/*.cpp ops/*.cpp)
pullback_glob(outside_library src/cli/*.cpp src/mpi/*.cpp)
list(REMOVE_ITEM library_sources ${outside_library})
add_library(pullback ${library_sources})
add_library(pullback::pullback ALIAS pullback)
pullback_configure_library(pullback)
target_include_directories(pullback PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                    PRIVATE src .)
target_include_directories(pullback SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
set_property(SOURCE src/core/version.cpp PROPERTY COMPILE_DEFINITIONS
             PULLBACK_VERSION="${PROJECT_VERSION}")

set(pullback_dependencies fmt::fmt hwy::hwy PkgConfig::pullback_openblas Threads::Threads ZLIB::ZLIB)
# An installed library needs nothing of those that are headers alone.
target_link_libraries(pullback PRIVATE ${pullback_dependencies}
                                       $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
