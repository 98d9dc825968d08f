# What `cmake --install` and the packages hold.
include(GNUInstallDirs)

set(generated ${CMAKE_BINARY_DIR}/generated)
add_custom_command(TARGET ibdoctor POST_BUILD
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:ibdoctor> -DFOLDER=${generated} -P ${CMAKE_CURRENT_LIST_DIR}/manuals.cmake)

install(TARGETS ibdoctor)
if(IBDOCTOR_OLD_GLIBC)
  # conda-forge's compiler writes its own folder into every executable.
  install(CODE "file(RPATH_REMOVE FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/ibdoctor\")")
endif()
install(DIRECTORY share/ DESTINATION ${CMAKE_INSTALL_DATADIR}/ibdoctor USE_SOURCE_PERMISSIONS)
install(DIRECTORY ${generated}/ DESTINATION ${CMAKE_INSTALL_DATADIR})
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB RPM TGZ)
set(CPACK_PACKAGE_CONTACT "The ibdoctor project")
set(CPACK_PACKAGE_VENDOR "The ibdoctor project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Gets MPI jobs onto InfiniBand and RoCE, and says why when they are not")
set(CPACK_PACKAGE_DESCRIPTION "Checks nodes, explains logs, picks adapters at launch, tests links, and repairs nodes.")
set(CPACK_PACKAGE_FILE_NAME ibdoctor-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.17)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libibverbs1, librdmacm1, libibumad3")

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE MIT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
# The rpm of RHEL 7 cannot unpack zstd.
set(CPACK_RPM_COMPRESSION_TYPE gzip)
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/share/man /usr/share/man/man1 /usr/share/bash-completion
  /usr/share/bash-completion/completions /usr/share/zsh /usr/share/zsh/site-functions)
include(CPack)
