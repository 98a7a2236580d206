<?xml version="1.0" encoding="utf-8" standalone="no"?>
<!--This file represents the results of running a test suite-->
<test-results name="/src/Shop.dll" total="8" errors="1" failures="3" not-run="1" inconclusive="1" ignored="1" skipped="0" invalid="0" date="2027-01-02" time="16:17:07">
  <test-suite type="Assembly" name="/src/Shop.dll" executed="True" result="Failure" success="False" time="0.064" asserts="0">
    <results>
      <test-suite type="Namespace" name="Shop" executed="True" result="Failure" success="False" time="0.060" asserts="0">
        <results>
          <test-suite type="TestFixture" name="CartTests" executed="True" result="Failure" success="False" time="0.052" asserts="0">
            <results>
              <test-case name="Shop.CartTests.IsEmpty" executed="True" result="Success" success="True" time="0.008" asserts="0" />
              <test-case name="Shop.CartTests.Price" executed="True" result="Error" success="False" time="0.003" asserts="0">
                <failure>
                  <message><![CDATA[System.InvalidOperationException : no price]]></message>
                  <stack-trace><![CDATA[at Shop.CartTests.Price () [0x00001] in <4f108d06588a4ef59ad7f251a4b64cf1>:0
]]></stack-trace>
                </failure>
              </test-case>
              <test-suite type="ParameterizedTest" name="Size" executed="True" result="Failure" success="False" time="0.007" asserts="0">
                <results>
                  <test-case name="Shop.CartTests.Size(1)" executed="True" result="Success" success="True" time="0.003" asserts="1" />
                  <test-case name="Shop.CartTests.Size(2)" executed="True" result="Failure" success="False" time="0.001" asserts="1">
                    <failure>
                      <message><![CDATA[  Expected: 1
  But was:  2
]]></message>
                      <stack-trace><![CDATA[at Shop.CartTests.Size (System.Int32 n) [0x00012] in <4f108d06588a4ef59ad7f251a4b64cf1>:0
]]></stack-trace>
                    </failure>
                  </test-case>
                </results>
              </test-suite>
              <test-case name="Shop.CartTests.Tax" executed="False" result="Ignored">
                <reason>
                  <message><![CDATA[later]]></message>
                </reason>
              </test-case>
              <test-case name="Shop.CartTests.Total" executed="True" result="Failure" success="False" time="0.000" asserts="1">
                <failure>
                  <message><![CDATA[  Expected: 4
  But was:  3
]]></message>
                  <stack-trace><![CDATA[at Shop.CartTests.Total () [0x00001] in <4f108d06588a4ef59ad7f251a4b64cf1>:0
]]></stack-trace>
                </failure>
              </test-case>
              <test-case name="Shop.CartTests.Unsure" executed="True" result="Inconclusive" success="False" time="0.000" asserts="0">
                <reason>
                  <message><![CDATA[]]></message>
                </reason>
              </test-case>
            </results>
          </test-suite>
          <test-suite type="TestFixture" name="StoreTests" executed="True" result="Error" success="False" time="0.001" asserts="0">
            <failure>
              <message><![CDATA[SetUp : System.IO.IOException : no store]]></message>
              <stack-trace><![CDATA[at Shop.StoreTests.Open () [0x00001] in <4f108d06588a4ef59ad7f251a4b64cf1>:0
]]></stack-trace>
            </failure>
            <results>
              <test-case name="Shop.StoreTests.Sells" executed="True" result="Failure" success="False" time="0.000" asserts="0">
                <failure>
                  <message><![CDATA[TestFixtureSetUp failed in StoreTests]]></message>
                  <stack-trace />
                </failure>
              </test-case>
            </results>
          </test-suite>
          <test-suite type="TestFixture" name="TillTests" executed="True" result="Failure" success="False" time="0.006" asserts="0">
            <results>
              <test-case name="Shop.TillTests.Rings" executed="True" result="Success" success="True" time="0.000" asserts="0" />
            </results>
          </test-suite>
        </results>
      </test-suite>
    </results>
  </test-suite>
</test-results>